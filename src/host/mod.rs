//! Finds, starts, calls and listens to a running `dsh web`.

mod api;
pub mod asks;
mod client;
mod find;
pub mod follow;
mod login;
pub mod managed;
mod mux;
pub mod profile;
mod refusal;

pub use api::{Catalog, Location, Mode};
pub use client::Client;
pub use find::{Discovery, Found, connect, discovered, discovery_folder, find, next_look};
pub use login::{Login, open_in_browser};
pub use mux::{Mux, Stream};
