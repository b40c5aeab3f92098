//! The memory that a program's processes hold: their proportional set sizes and their BPF maps, each map once.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};

use meter::Memory;

const BPF_MAP_TYPE_RINGBUF: u64 = 27;

/// One sample. A process that ends while it is being read just counts for less.
pub fn of(program: &Path) -> Memory {
    let mut process_bytes = 0;
    let mut maps = HashMap::new();
    for process in list("/proc").filter(|process| process.join("exe").read_link().is_ok_and(|exe| exe == program)) {
        process_bytes += pss_without_maps(&read(process.join("smaps")));
        maps.extend(list(process.join("fdinfo")).filter_map(|descriptor| map(&read(descriptor))));
    }
    Memory { process_bytes, map_bytes: maps.values().sum() }
}

fn pss_without_maps(smaps: &str) -> u64 {
    let mut in_map = false;
    let mut bytes = 0;
    for line in smaps.lines() {
        // A mapping's heading starts with its addresses, and the lines below it with a field's name.
        if line.split(' ').next().is_some_and(|first| !first.ends_with(':')) {
            in_map = line.ends_with("anon_inode:bpf-map");
        } else if !in_map {
            bytes += field(line, "Pss:").unwrap_or(0) * 1024;
        }
    }
    bytes
}

/// The id and size of the BPF map behind a descriptor, if it is one.
fn map(fdinfo: &str) -> Option<(u64, u64)> {
    // Before Linux 6.4 a ring's `memlock` leaves out the ring.
    let ring = if field(fdinfo, "map_type:")? == BPF_MAP_TYPE_RINGBUF { field(fdinfo, "max_entries:")? } else { 0 };
    Some((field(fdinfo, "map_id:")?, field(fdinfo, "memlock:")?.max(ring)))
}

fn field(text: &str, name: &str) -> Option<u64> {
    text.lines().find_map(|line| line.strip_prefix(name))?.split_whitespace().next()?.parse().ok()
}

fn list(folder: impl AsRef<Path>) -> impl Iterator<Item = PathBuf> {
    fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path())
}

fn read(file: PathBuf) -> String {
    fs::read_to_string(file).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_ring_counts_as_a_map_and_not_as_a_mapping() {
        let smaps = "1000-2000 rw-p 00000000 00:00 0 [heap]\nPss: 4 kB\nPss_Dirty: 4 kB\n\
                     3000-9000 r--s 00000000 00:0f 9 anon_inode:bpf-map\nPss: 16 kB\n\
                     a000-b000 rw-p 00000000 00:00 0 \nPss: 8 kB\n";
        assert_eq!(pss_without_maps(smaps), 12 * 1024);
        assert_eq!(map("map_type:\t27\nmax_entries:\t16384\nmemlock:\t0\nmap_id:\t5\n"), Some((5, 16384)));
        assert_eq!(map("prog_type:\t26\nmemlock:\t4096\nprog_id:\t5\n"), None);
    }
}
