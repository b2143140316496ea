//! Mesh retrieval.
