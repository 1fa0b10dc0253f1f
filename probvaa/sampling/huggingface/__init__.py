"""The transformers back end. Only `backend` and `checkpoint` can be imported without torch."""
