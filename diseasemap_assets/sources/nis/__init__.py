"""The HCUP National Inpatient Sample, against which a map can be validated."""
