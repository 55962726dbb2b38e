"""The pool of source models: cards, their totals and the store."""
