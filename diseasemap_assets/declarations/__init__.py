"""What an analysis is made of: tables with their disclosure, settings, steps, figures and text."""
