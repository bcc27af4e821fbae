"""One reader for each release format. All of them return `records.Records`."""
