"""The transformers back end.

`checkpoint` finds a model's files, `loading` loads them, and `rendering` turns prompts into tokens.
`sampler` then draws the answers, on one of two engines: `packed` or `batched`. Only `backend` and
`checkpoint` can be imported without importing torch.
"""
