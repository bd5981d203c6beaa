//! A telematics service on Rainband: from vehicles' devices to each company's records.
//!
//! Each module imports only from those above it in this list.

pub mod time;

pub mod language;

pub mod words;

pub mod refusal;

pub mod home;

pub mod database;

pub mod master;

pub mod analysis;

pub mod office;

pub mod records;

pub mod raw_log;

mod pipeline;

pub mod gateway;

pub mod upkeep;

pub mod service;

pub mod alerts;

pub mod duties;

pub mod web;

pub mod commands;
