//! A link's state machine, under any order of calls, cancellations, reads, writes and faults.

use arbitrary::{Result, Unstructured};
use respire::fuzzing::{Order, Step, run_link};

pub use crate::corpus::noise as seeds;

const MOST_STEPS: usize = 200;

pub fn check(input: &[u8]) {
    let (mut input, mut steps) = (Unstructured::new(input), Vec::new());
    while !input.is_empty()
        && steps.len() < MOST_STEPS
        && let Ok(step) = step(&mut input)
    {
        steps.push(step);
    }
    run_link(&steps);
}

fn step(input: &mut Unstructured<'_>) -> Result<Step> {
    let (kind, byte): (u8, u8) = input.arbitrary()?;
    let number = usize::from(byte);
    // Large sizes cross the points at which a buffer is linked in, replaced or grown.
    let size = if number < 240 { number } else { (number - 239) * 1_400 };
    Ok(match kind % 64 {
        0..16 => Step::Submit(Order {
            commands: usize::from(kind / 64) + 1,
            padding: size,
            limit: if kind & 1 == 1 { Some(input.arbitrary::<u8>()?.into()) } else { None },
            late: kind & 14 == 14,
        }),
        16..22 => Step::Cancel(number),
        22..25 => Step::Fence,
        25..39 => Step::Write(size + 1),
        39..53 => Step::Read(size + 1),
        53..58 => Step::Sleep((byte / 2).into()),
        58..60 => Step::CheckStall,
        60..62 => Step::Spell(byte),
        62 => Step::Blurt(match number % 32 {
            0..4 => b"+OK\r\n".to_vec(),
            len => input.bytes(len - 3)?.to_vec(),
        }),
        _ => Step::Cut,
    })
}
