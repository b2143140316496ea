//! The inner loops of the learners.
