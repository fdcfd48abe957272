"""Readers and writers of CoNLL-U and JSONL."""
