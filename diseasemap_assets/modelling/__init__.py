"""What analyses share: population, design, follow-up, fitting, profiles and resampling."""
