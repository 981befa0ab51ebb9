//! The seccomp filters: which system calls fail, and which wait for the warden.

use std::collections::BTreeMap;
use std::io;
use std::os::fd::OwnedFd;

use landlock::ABI;
use libc::c_long;
use seccompiler::SeccompCmpOp::{Eq, Gt, Lt, MaskedEq, Ne};
use seccompiler::{
    BackendError, BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition,
    SeccompFilter, SeccompRule, TargetArch, sock_filter,
};

use super::{questions, sys};
use crate::confinement::Error;

/// The last call that was weighed for these lists. Later ones seem not to exist, and neither do
/// those of x32, whose numbers are higher. A call of 32-bit code ends its process.
const LAST_KNOWN: c_long = libc::SYS_mseal;

/// No grant allows these.
const FORBIDDEN: &[c_long] = &[
    // Other processes' insides
    libc::SYS_ptrace,
    libc::SYS_process_vm_readv,
    libc::SYS_process_vm_writev,
    libc::SYS_process_madvise,
    libc::SYS_process_mrelease,
    libc::SYS_pidfd_getfd,
    libc::SYS_kcmp,
    libc::SYS_migrate_pages,
    libc::SYS_move_pages,
    libc::SYS_perf_event_open,
    // What a user's processes share by key or name, outside the file system
    libc::SYS_add_key,
    libc::SYS_request_key,
    libc::SYS_keyctl,
    libc::SYS_shmget,
    libc::SYS_shmat,
    libc::SYS_shmctl,
    libc::SYS_semget,
    libc::SYS_semop,
    libc::SYS_semtimedop,
    libc::SYS_semctl,
    libc::SYS_msgget,
    libc::SYS_msgsnd,
    libc::SYS_msgrcv,
    libc::SYS_msgctl,
    libc::SYS_mq_open,
    libc::SYS_mq_unlink,
    // New capabilities, and the kernel's own affairs
    libc::SYS_unshare,
    libc::SYS_setns,
    libc::SYS_bpf,
    libc::SYS_userfaultfd,
    libc::SYS_fanotify_init,
    libc::SYS_open_by_handle_at,
    libc::SYS_syslog,
];

/// A filter cannot see what these are asked to do. Programs fall back on older calls.
const ABSENT: &[c_long] = &[
    libc::SYS_io_uring_setup,
    libc::SYS_io_uring_enter,
    libc::SYS_io_uring_register,
    libc::SYS_clone3,
    // C libraries use `utimensat` for these three.
    #[cfg(target_arch = "x86_64")]
    libc::SYS_utime,
    #[cfg(target_arch = "x86_64")]
    libc::SYS_utimes,
    #[cfg(target_arch = "x86_64")]
    libc::SYS_futimesat,
];

/// Landlock does not cover extended attributes, and programs expect file systems without them.
const UNSUPPORTED: &[c_long] = &[
    libc::SYS_setxattr,
    libc::SYS_lsetxattr,
    libc::SYS_fsetxattr,
    libc::SYS_removexattr,
    libc::SYS_lremovexattr,
    libc::SYS_fremovexattr,
];

const NAMESPACES: [i32; 7] = [
    libc::CLONE_NEWUSER,
    libc::CLONE_NEWNS,
    libc::CLONE_NEWPID,
    libc::CLONE_NEWNET,
    libc::CLONE_NEWIPC,
    libc::CLONE_NEWUTS,
    libc::CLONE_NEWCGROUP,
];

// These choose who gets a descriptor's signals. `libc` lacks them.
const F_SETOWN_EX: u64 = 15;
const FIOSETOWN: u64 = 0x8901;
const SIOCSPGRP: u64 = 0x8902;

/// A test of the lower 32 bits of one argument, which is all that the kernel reads of these.
type Test = (u8, SeccompCmpOp, u64);

/// A call, if all the tests hold.
type Case = (c_long, Vec<Test>);

/// Returns the descriptor on which the warden hears its questions.
pub(super) fn restrict(has_net: bool, abi: ABI) -> Result<OwnedFd, Error> {
    let install = || {
        let arch = TargetArch::try_from(std::env::consts::ARCH).map_err(io::Error::other)?;
        let listener = sys::install_with_listener(&asking(asked(abi), arch)?)?;
        let refusals = [
            (libc::EPERM, forbidden(abi)),
            (
                libc::EACCES,
                [sockets(has_net, abi), truncation(abi)].concat(),
            ),
            (libc::ENOSYS, absent(abi)),
            (libc::EOPNOTSUPP, always(UNSUPPORTED).collect()),
            (libc::ENOTTY, controls()),
        ];
        for (errno, cases) in refusals {
            let program = compile(cases, SeccompAction::Errno(errno.cast_unsigned()), arch)?;
            seccompiler::apply_filter(&program).map_err(io::Error::other)?;
        }
        seccompiler::apply_filter(&only_known()).map_err(io::Error::other)?;
        Ok(listener)
    };
    install().map_err(|cause: io::Error| match cause.raw_os_error() {
        Some(libc::EBUSY) => {
            Error::Unsupported("a container or sandbox already supervises system calls here".into())
        }
        _ => Error::failed("apply seccomp")(cause),
    })
}

fn always(calls: &[c_long]) -> impl Iterator<Item = Case> {
    calls.iter().map(|call| (*call, Vec::new()))
}

fn has_bits(argument: u8, bits: u64) -> Test {
    (argument, MaskedEq(bits), bits)
}

fn asked(abi: ABI) -> Vec<Case> {
    let signals = questions::SIGNALS.iter().filter(|_| abi < ABI::V6);
    // 0 is the caller itself.
    let about_others = (questions::TUNING.iter().chain(signals))
        .map(|(call, argument)| (*call, vec![(*argument, Ne, 0)]));
    always(questions::ATTRIBUTES).chain(about_others).collect()
}

fn forbidden(abi: ABI) -> Vec<Case> {
    let when = |call, test| (call, vec![test]);
    let mut cases = Vec::from_iter(always(FORBIDDEN));
    cases.extend(NAMESPACES.map(|it| when(libc::SYS_clone, has_bits(0, it as u64))));
    cases.extend([
        // Those of a whole group or user
        when(libc::SYS_setpriority, (0, Ne, 0)),
        when(libc::SYS_ioprio_set, (0, Ne, 1)),
        // A lease holds up whoever else opens the file.
        when(libc::SYS_fcntl, (1, Eq, libc::F_SETLEASE as u64)),
        // It would answer its own questions if the warden were gone.
        when(
            libc::SYS_seccomp,
            has_bits(1, libc::SECCOMP_FILTER_FLAG_NEW_LISTENER),
        ),
    ]);
    if abi < ABI::V6 {
        let owners = [libc::F_SETOWN as u64, F_SETOWN_EX];
        cases.extend(owners.map(|it| when(libc::SYS_fcntl, (1, Eq, it))));
    }
    cases
}

fn absent(abi: ABI) -> Vec<Case> {
    let mut cases = Vec::from_iter(always(ABSENT));
    if abi < ABI::V6 {
        cases.extend(always(&[libc::SYS_pidfd_open, libc::SYS_pidfd_send_signal]));
    }
    if abi < ABI::V3 {
        cases.extend(always(&[libc::SYS_openat2]));
    }
    cases
}

fn sockets(has_net: bool, abi: ABI) -> Vec<Case> {
    let [unix, netlink] = [libc::AF_UNIX, libc::AF_NETLINK].map(|it| it as u64);
    let mut families = vec![netlink];
    if has_net {
        families.extend([libc::AF_INET, libc::AF_INET6].map(|it| it as u64));
    }
    let mut cases = vec![
        // The one use of netlink is to list the machine's addresses.
        (
            libc::SYS_socket,
            vec![(0, Eq, netlink), (2, Ne, libc::NETLINK_ROUTE as u64)],
        ),
        (libc::SYS_socketpair, vec![(0, Ne, unix)]),
    ];
    if abi >= ABI::V9 {
        families.push(unix);
    } else {
        // One end of a pair can send a datagram to any path. `SOCK_RAW`, one bit on, is the same.
        let is_datagram = (1, MaskedEq(0b1110), libc::SOCK_DGRAM as u64);
        cases.push((libc::SYS_socketpair, vec![is_datagram]));
    }
    cases.push((
        libc::SYS_socket,
        families.iter().map(|it| (0, Ne, *it)).collect(),
    ));
    cases
}

/// Until Landlock covers it, a file can be cut short only through a descriptor that may write.
fn truncation(abi: ABI) -> Vec<Case> {
    if abi >= ABI::V3 {
        return Vec::new();
    }
    let mut cases = Vec::from_iter(always(&[libc::SYS_truncate]));
    let opens = [
        (libc::SYS_openat, 2),
        #[cfg(target_arch = "x86_64")]
        (libc::SYS_open, 1),
    ];
    let (truncate, modes) = (libc::O_TRUNC as u64, 0b11);
    for (call, flags) in opens {
        let cut = |mode| {
            (
                call,
                vec![(flags, MaskedEq(truncate | modes), truncate | mode)],
            )
        };
        cases.extend([0, modes].map(cut));
    }
    cases
}

/// Every `ioctl` but those of terminals (0x54..) and sockets (0x89..), for file systems have many
/// that change a file which is only open to read.
fn controls() -> Vec<Case> {
    let ranges = [
        vec![(1, Lt, 0x5400)],
        vec![(1, Gt, 0x54ff), (1, Lt, 0x8900)],
        vec![(1, Gt, 0x89ff)],
    ];
    let (type_into_terminal, paste_into_console) = (0x5412, 0x541c);
    let single = [type_into_terminal, paste_into_console, FIOSETOWN, SIOCSPGRP];
    let all = ranges.into_iter().chain(single.map(|it| vec![(1, Eq, it)]));
    all.map(|tests| (libc::SYS_ioctl, tests)).collect()
}

fn compile(cases: Vec<Case>, action: SeccompAction, arch: TargetArch) -> io::Result<BpfProgram> {
    let condition =
        |(at, test, value)| SeccompCondition::new(at, SeccompCmpArgLen::Dword, test, value);
    let build = || -> Result<BpfProgram, BackendError> {
        let mut rules = BTreeMap::<_, Vec<_>>::new();
        for (call, tests) in cases {
            let of_call = rules.entry(call).or_default();
            if !tests.is_empty() {
                let conditions = tests.into_iter().map(condition);
                of_call.push(SeccompRule::new(conditions.collect::<Result<_, _>>()?)?);
            }
        }
        SeccompFilter::new(rules, SeccompAction::Allow, action, arch)?.try_into()
    };
    build().map_err(io::Error::other)
}

/// `seccompiler` has no action for asking a listener, so another is compiled and exchanged.
fn asking(cases: Vec<Case>, arch: TargetArch) -> io::Result<BpfProgram> {
    let mut program = compile(cases, SeccompAction::Trace(0), arch)?;
    for instruction in &mut program {
        if u32::from(instruction.code) == libc::BPF_RET && instruction.k == libc::SECCOMP_RET_TRACE
        {
            instruction.k = libc::SECCOMP_RET_USER_NOTIF;
        }
    }
    Ok(program)
}

/// `seccompiler` cannot compare a call's number with a bound.
fn only_known() -> BpfProgram {
    let instruction = |code: u32, k, jf| sock_filter {
        code: code as u16,
        jt: 0,
        jf,
        k,
    };
    vec![
        instruction(libc::BPF_LD | libc::BPF_W | libc::BPF_ABS, 0, 0),
        instruction(libc::BPF_JMP | libc::BPF_JGT, LAST_KNOWN as u32, 1),
        instruction(
            libc::BPF_RET,
            libc::SECCOMP_RET_ERRNO | libc::ENOSYS as u32,
            0,
        ),
        instruction(libc::BPF_RET, libc::SECCOMP_RET_ALLOW, 0),
    ]
}
