"""The transformers back end. `backend`, `tokenwise` and `checkpoint` import no torch."""
