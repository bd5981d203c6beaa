//! Reports as files, and lists from files.

mod download;
mod imports;
mod reports;

use crate::web::catalogue::Routes;

pub fn add(routes: Routes) -> Routes {
    imports::add(reports::add(routes))
}
