"""The selector and the pointer-generator of Saito et al."""
