//! The parsers that stand outside a session. The first byte picks one.

use super::tape::Tape;
use super::{game, session};
use snapwire::{Codec, ServerKey, ServerStatus};

pub fn run(input: &[u8]) {
    let mut tape = Tape(input);
    match tape.below(8) {
        0 => drop(ServerKey::parse(tape.0)),
        1 => drop(ServerStatus::parse(0, tape.0)),
        2 => drop(ServerStatus::parse(0, &[&[0x95][..], &[0; 8], tape.0].concat())),
        3 | 4 => codec(&mut tape),
        #[cfg(feature = "classic")]
        5 | 6 => bsp::run(&mut tape),
        _ => model(&mut tape),
    }
}

/// A damaged model under a good checksum. One that is accepted is also played with.
fn model(tape: &mut Tape<'_>) {
    let switches = tape.array::<2>();
    let mut file = session::learnt_model().to_vec();
    file.truncate(file.len() - 4);
    tape.patches(&mut file);
    if tape.rarely() {
        file.truncate(tape.offset() % file.len());
        file.extend(tape.0);
    }
    let checksum = crc32fast::hash(&file) ^ u32::from(tape.byte() == 255);
    file.extend(checksum.to_le_bytes());
    session::play_with(&switches, false, Some(&file));
}

/// Whatever decodes must code again, and come back the same.
fn codec(tape: &mut Tape<'_>) {
    let declared = game::types().swap_remove(tape.below(2));
    let mut codec = Codec::new(&declared).unwrap();
    let mut baseline = game::state(&declared, tape.byte().into());
    tape.patches(&mut baseline);
    let baseline = tape.flag().then_some(&baseline[..]);
    let elapsed = tape.i64();
    let (mut state, mut again) = ([0; game::SIZE], [0; game::SIZE]);
    if let Ok(used) = codec.decode(baseline, tape.0, elapsed, &mut state) {
        assert!(used <= tape.0.len());
        for round in 0..2 {
            let Ok(bytes) = codec.encode(baseline, &state, elapsed).map(<[u8]>::to_vec) else { return };
            assert!(bytes.len() <= codec.max_bytes());
            assert_eq!(codec.decode(baseline, &bytes, elapsed, &mut again).unwrap(), bytes.len());
            // The first round may put a value into its canonical form.
            assert!(round == 0 || state == again);
            state = again;
        }
    }
}

#[cfg(feature = "classic")]
mod bsp {
    use super::super::two_rooms::two_rooms;
    use super::Tape;
    use snapwire::classic::{Bsp, Touched};
    use snapwire::{Place, Server, ServerConfig};

    pub fn run(tape: &mut Tape<'_>) {
        let min = tape.point();
        let max = tape.point();
        let mut file = if tape.rarely() { Vec::new() } else { two_rooms() };
        tape.patches(&mut file);
        file.extend(tape.0);
        let Ok(bsp) = Bsp::parse(&file) else { return };
        let mut touched = Touched::default();
        let [_, area] = bsp.locate(min);
        bsp.touch(min, max, &mut touched);

        let mut config = ServerConfig::default();
        config.plaintext = true;
        config.seed = Some(1);
        config.max_entities = 4;
        config.types = super::game::types().split_off(1);
        let mut server = Server::new(&config).unwrap();
        let place =
            Place { clusters: Some(&touched.clusters[..]), areas: &touched.areas, ..Place::default() };
        if server.set_map(&bsp.map()).is_ok() {
            server.set(0, 0, &[0; super::game::SIZE]).unwrap();
            server.set_place(0, &place).unwrap();
            let _ = server.set_door(0, area, true);
            server.commit(0).unwrap();
        }
    }
}
