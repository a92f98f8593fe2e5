"""PFA-GAN and DGPR as published. docs/papers.md maps each equation to its code."""
