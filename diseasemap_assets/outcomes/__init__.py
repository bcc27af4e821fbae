"""What a disease is: vocabularies, disease lists, and who has a disease already."""
