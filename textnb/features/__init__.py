"""What a feature is: folding, words, a mail's fields, keys and a document's identity.

All of it is part of what a stored model means, so a change here needs a new entry in `versions`.
"""
