"""Measures eyewit's accuracy on real agent stacks. `cargo xtask bench accuracy` installs them and starts this."""
