"""Models that read one sentence at a time: the key-argument tagger, JRNN and OneIE."""
