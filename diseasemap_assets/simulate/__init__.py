"""Invented biobanks with a planted truth, written in the layouts that real ones come in."""
