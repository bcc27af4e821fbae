"""The risk-factor atlas of Webster et al. (2021)."""
