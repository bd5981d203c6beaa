//! The routes. They are `async` for the router's sake alone: each has a thread that may block.
//!
//! What a route receives is named `…Input`, and any id in it is a [`Ref`](super::tenant::Ref) named `…_id`.

mod access;
mod account;
mod alerts;
mod companies;
mod devices;
mod difference;
mod drivers;
mod live;
mod records;
mod selection;
mod shifts;
mod spreadsheets;
mod things;
mod upkeep;
mod users;

use super::catalogue::Routes;

pub fn all() -> Routes {
    let parts = [
        access::add,
        account::add,
        alerts::add,
        companies::add,
        devices::add,
        drivers::add,
        live::add,
        records::add,
        shifts::add,
        spreadsheets::add,
        things::add,
        upkeep::add,
        users::add,
    ];
    parts
        .iter()
        .fold(Routes::default(), |routes, add| add(routes))
}
