"""What any program needs: errors, safe writes, progress, queries and versions of code."""
