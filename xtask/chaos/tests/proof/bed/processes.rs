//! The processes that the bed's nodes have started.

use rustix::process::{Pid, Signal, kill_process};

/// Does nothing if it has ended.
pub fn signal(id: u32, signal: Signal) {
    _ = kill_process(Pid::from_raw(id as i32).unwrap(), signal);
}

pub fn children(parent: u32) -> Vec<u32> {
    (std::fs::read_dir("/proc").unwrap())
        .filter_map(|entry| entry.ok()?.file_name().to_str()?.parse().ok())
        .filter(|&id| parent_of_live(id) == Some(parent))
        .collect()
}

pub fn runs(id: u32) -> bool {
    parent_of_live(id).is_some()
}

fn parent_of_live(id: u32) -> Option<u32> {
    let stat = std::fs::read_to_string(format!("/proc/{id}/stat")).ok()?;
    let mut fields = stat.rsplit_once(") ")?.1.split(' ');
    fields.next().filter(|&state| state != "Z")?;
    fields.next()?.parse().ok()
}
