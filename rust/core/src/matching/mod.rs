//! Shape matching.
