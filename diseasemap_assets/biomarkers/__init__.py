"""The biomarker atlas of Murad and Melamud (2022)."""
