//! Object detection.
