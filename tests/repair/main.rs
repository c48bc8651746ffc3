//! Damaging logs that the real DSH wrote, and having the real DSH judge their repair.

#[path = "../support/mod.rs"]
mod support;

mod corpus;
mod doctor;
mod frames;
mod harm;
mod hosts;
mod judge;
mod kinds;
mod old_formats;
mod random;
mod real_logs;
mod safety;
