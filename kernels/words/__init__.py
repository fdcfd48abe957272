"""Characters, the lexicon, tokens and lemmas."""
