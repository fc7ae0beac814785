"""Features of a result list: tokens, term weights, vectors, similarities and embeddings."""
