//! Reads recorded drives.
