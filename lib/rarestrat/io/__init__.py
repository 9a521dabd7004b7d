"""Users' genotype files, sample tables and regions."""
