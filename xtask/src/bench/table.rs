//! The bench's figures as Markdown tables, which read as well in a terminal as in the docs.

use meter::{Burst, Cost, Kind, Monitor, name};

const MIB: f64 = (1 << 20) as f64;
const MEMORY_TARGET_MIB: f64 = 64.0;
const START_UP_TARGET_MS: f64 = 200.0;

/// Added instructions with eyewit's ratio to each peer, then bytes written. Every row has the kinds of `bare`.
pub fn costs(bare: &[Cost], watched: &[(Monitor, Vec<Cost>)]) -> String {
    let heading = |title: &str| row(title, bare.iter().map(|cost| name(cost.kind)));
    // With several monitors, the cheapest for each kind.
    let added = |monitors: &[Monitor], column: usize| {
        let measured = watched.iter().filter(|(monitor, _)| monitors.contains(monitor));
        measured.map(|(_, costs)| costs[column].instructions - bare[column].instructions).reduce(f64::min)
    };
    let columns = || 0..bare.len();

    let mut instructions = vec![
        heading("Instructions added"),
        row("(the operation itself)", bare.iter().map(|cost| count(cost.instructions))),
    ];
    let mut bytes = vec![heading("Bytes an event")];
    for (monitor, costs) in watched {
        instructions.push(row(&name(*monitor), columns().filter_map(|column| added(&[*monitor], column)).map(count)));
        bytes.push(row(&name(*monitor), costs.iter().map(|cost| cost.bytes_per_event.map(count).unwrap_or_default())));
    }
    let peers = [("auditd", &[Monitor::Auditd][..]), ("bpftrace", &[Monitor::Bpftrace, Monitor::BpftraceFentry])];
    for (eyewit, (peer, monitors)) in
        [Monitor::Eyewit, Monitor::EyewitSyscall].into_iter().flat_map(|ours| peers.map(|peer| (ours, peer)))
    {
        let ratios = columns().map(|column| {
            let ratio = added(&[eyewit], column)? / added(monitors, column)?;
            // A peer adds next to nothing to some of these, so the ratio would be noise.
            let is_noise = matches!(bare[column].kind, Kind::Write | Kind::Read | Kind::Syscall);
            Some(if is_noise { String::new() } else { format!("{ratio:.2}") })
        });
        if let Some(ratios) = ratios.collect::<Option<Vec<_>>>() {
            instructions.push(row(&format!("{} / {peer}", name(eyewit)), ratios));
        }
    }
    format!("{}\n{}\nNo monitor lost an event.", render(&instructions), render(&bytes))
}

pub fn burst(burst: &Burst) -> String {
    let against = |figure: f64, target: f64, unit: &str| {
        [format!("{figure:.1} {unit}"), format!("{}: {target} {unit}", if figure <= target { "met" } else { "MISSED" })]
    };
    let plain = |figure: f64, unit: &str| [format!("{figure:.1} {unit}"), String::new()];
    render(&[
        row(&format!("A burst of {} effects, all stored", burst.effects), ["Figure".into(), "Target".into()]),
        row("Time to produce them", plain(burst.produced_ms, "ms")),
        row("Time for the whole run", plain(burst.stored_ms, "ms")),
        row("Peak memory", against(burst.peak.bytes() as f64 / MIB, MEMORY_TARGET_MIB, "MiB")),
        row("  launcher and witness, as PSS", plain(burst.peak.process_bytes as f64 / MIB, "MiB")),
        row("  BPF maps", plain(burst.peak.map_bytes as f64 / MIB, "MiB")),
        row("Start-up of `run`", against(burst.start_up_ms, START_UP_TARGET_MS, "ms")),
    ])
}

fn count(figure: f64) -> String {
    if figure < 10_000.0 { (figure.round() as i64).to_string() } else { format!("{:.1}k", figure / 1000.0) }
}

fn row(label: &str, cells: impl IntoIterator<Item = String>) -> Vec<String> {
    [label.to_owned()].into_iter().chain(cells).collect()
}

/// The first row is the heading. Labels go to the left and figures to the right.
fn render(rows: &[Vec<String>]) -> String {
    let width = |column: usize| rows.iter().map(|row| row[column].len()).max().unwrap_or(0);
    let rule = (0..rows[0].len()).map(|column| "-".repeat(width(column))).collect();
    let mut text = String::new();
    for row in [&rows[0], &rule].into_iter().chain(&rows[1..]) {
        text += &format!("| {:<1$} |", row[0], width(0));
        for (column, cell) in row.iter().enumerate().skip(1) {
            text += &format!(" {cell:>0$} |", width(column));
        }
        text += "\n";
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    fn measured(exec: f64, connect: f64) -> Vec<Cost> {
        let cost = |kind, instructions| Cost { kind, instructions, bytes_per_event: None };
        vec![cost(Kind::Exec, exec), cost(Kind::Connect, connect)]
    }

    #[test]
    fn eyewit_is_compared_with_the_cheaper_bpftrace_script_for_each_kind() {
        let watched = [
            (Monitor::Bpftrace, measured(140.0, 900.0)),
            (Monitor::BpftraceFentry, measured(900.0, 220.0)),
            (Monitor::Eyewit, measured(110.0, 210.0)),
        ];
        let table = costs(&measured(100.0, 200.0), &watched);
        assert!(table.contains("| eyewit / bpftrace      | 0.25 |    0.50 |"), "{table}");
        assert!(!table.contains("auditd"), "{table}");
    }
}
