//! How much memory and time a process has taken.

use std::time::Duration;

use nix::time::clock_getcpuclockid;
use nix::unistd::Pid;

pub fn peak_memory_kib(process: u32) -> u64 {
    memory_kib(process, "VmHWM")
}

/// A field of its `status` file.
pub fn memory_kib(process: u32, field: &str) -> u64 {
    let status = std::fs::read_to_string(format!("/proc/{process}/status")).unwrap();
    let (_, rest) = status.split_once(&format!("{field}:")).unwrap();
    rest.split_whitespace().next().unwrap().parse().unwrap()
}

/// With that of the threads that have ended.
pub fn processor_time(process: u32) -> Duration {
    let clock = clock_getcpuclockid(Pid::from_raw(process.cast_signed()));
    clock.unwrap().now().unwrap().into()
}

pub fn descriptors(process: u32) -> usize {
    std::fs::read_dir(format!("/proc/{process}/fd"))
        .unwrap()
        .count()
}

/// Its children, their children, and so on.
pub fn descendants(process: u32) -> usize {
    let threads = std::fs::read_dir(format!("/proc/{process}/task"));
    let lists =
        threads.into_iter().flatten().flatten().map(|thread| {
            std::fs::read_to_string(thread.path().join("children")).unwrap_or_default()
        });
    let children = lists.collect::<Vec<_>>().join(" ");
    let children = children.split_whitespace();
    children
        .map(|id| 1 + descendants(id.parse().unwrap()))
        .sum()
}
