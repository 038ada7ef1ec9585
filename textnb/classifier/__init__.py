"""The text classifier, which joins the tokenizer, the counts and the model file."""
