"""Automatic topic labels: phrases selected from a corpus (Mei, Shen and Zhai, 2007)."""
