//! Random schemas, models and states: whatever one side codes, the other must get back.

use std::sync::Arc;
use std::task::Poll;

use super::basis::{Basis, Origin};
use super::codec::{Coder, Form};
use super::codec_layout::{CodecLayout, CodecLayoutId, Encoding, WordSpec, codec_layouts_of};
use super::coding::Coding;
use super::guess::{Elapsed, Hint};
use super::masks::MaskList;
use super::model::{ContextKey, Model};
use super::predictor::{Method, Operand, Prediction, Predictor};
use super::rule::Guess;
use super::scale::Scale;
use super::train::{Trained, Trainer};
use crate::bits::{BitReader, BitWriter};
use crate::huffman::Lengths;
use crate::random::Random;
use crate::schema::{Field, Scalar, Schema, Type};
use crate::vector::Cpu;

const ODD_WORDS: [u32; 10] =
    [0, 1, !0, 1 << 31, !0 >> 1, 0x7f80_0000, 0xff80_0000, 0x7fc0_0000, 0x7f7f_ffff, 0x4e80_0000];
const ODD_TIMES: [i64; 6] = [0, -1, 4_000_000, 1 << 40, i64::MAX, i64::MIN];

struct Dice(Random);

impl Dice {
    fn below(&mut self, limit: usize) -> usize {
        (self.0.next() % limit as u64) as usize
    }

    fn one_in(&mut self, odds: usize) -> bool {
        self.below(odds) == 0
    }

    fn pick<T: Copy>(&mut self, items: &[T]) -> T {
        items[self.below(items.len())]
    }

    fn field(&mut self, index: usize, offset: usize, most: usize) -> Field {
        use Scalar::*;
        let scalar = self.pick(&[U8, I16, I32, U32, I64, F32, F32, F64, Bool, Quat, Bytes]);
        let count = if self.one_in(3) { 1 + self.below(most) } else { 1 };
        let count = if scalar == Quat { count.next_multiple_of(4) } else { count };
        Field::new(&index.to_string(), offset, scalar, count)
    }

    /// A type of so many fields, with as many random hints as are valid.
    fn declared(&mut self, name: &str, fields: usize, most_elements: usize) -> Type {
        let mut declared = Type::new(name, 8, Vec::new());
        for index in 0..fields {
            let mut longer = declared.clone();
            let field = self.field(index, declared.size, most_elements);
            longer.size = field.span().end.next_multiple_of(8);
            longer.fields.push(field);
            keep_if_valid(&mut declared, longer);
        }
        for _ in 0..4 * fields {
            let mut hinted = declared.clone();
            let index = self.below(hinted.fields.len());
            let field = &mut hinted.fields[index];
            match self.below(10) {
                0 | 1 => field.step = self.pick(&[1e-12, 0.001, 0.01, 0.3, 1e12]),
                2 => field.grid = self.pick(&[0.125, 0.1, 3.0]),
                3 => field.bits = self.pick(&[1, 1, 2, 7, 13, 31, 40]),
                4 | 5 => field.rate = Some(self.below(fields).to_string()),
                6 => field.rate_scale = self.pick(&[-1.0, 0.02, 1e-12, 1e12]),
                7 => {
                    field.time_unit = self.pick(&[1, 1000, u32::MAX]);
                    field.clock = self.one_in(2);
                }
                8 => field.private = self.one_in(2),
                _ => field.kind = self.one_in(3),
            }
            keep_if_valid(&mut declared, hinted);
        }
        declared
    }

    fn word(&mut self, spec: &WordSpec, near: u32) -> u32 {
        let small = self.below(41) as i32 - 20;
        spec.range.wrap(match (self.below(8), spec.encoding) {
            (0, _) => self.pick(&ODD_WORDS),
            (1, _) => self.0.next() as u32,
            (2..5, Encoding::Float | Encoding::Gridded(_)) => (small as f32 * 0.375).to_bits(),
            (2, _) => small as u32,
            _ => near.wrapping_add_signed(small),
        })
    }

    fn changed(&mut self, codec_layout: &CodecLayout, state: &[u32]) -> Vec<u32> {
        let mut state = state.to_vec();
        let odds = self.pick(&[1, 2, 3, 10]);
        for (word, spec) in state.iter_mut().zip(&codec_layout.specs) {
            if self.one_in(odds) {
                *word = self.word(spec, *word);
            }
        }
        state
    }

    fn time(&mut self) -> i64 {
        if self.one_in(10) { self.pick(&ODD_TIMES) } else { self.below(200_000) as i64 }
    }

    fn predictor(&mut self, specs: &[WordSpec]) -> Predictor {
        let [operand, clock] =
            [(); 2].map(|()| self.below(specs.len())).map(|it| Operand::new(it, &specs[it]));
        let clock = self.one_in(2).then_some(clock);
        let mantissa = self.pick(&[1, -1, 3, -77, 1 << 24]);
        let scale = Scale::new(mantissa, self.pick(&[0, 0, -8, -20, -64, 30]), self.below(3) as u32);
        let share = self.below(9) as u8;
        let method = self.pick(&[
            Method::Constant,
            Method::Hinted,
            Method::Copy(operand),
            Method::Source,
            Method::Time(scale),
            Method::Timer { scale, clock },
            Method::Rate { rate: operand, old_share: share, scale, clock },
            Method::Trend { share, clock },
            Method::Sphere,
        ]);
        let offset = if self.one_in(4) { self.pick(&ODD_WORDS) } else { 0 };
        Predictor { method, offset, is_whole: self.one_in(2) }
    }

    fn coding(&mut self, specs: &[WordSpec], word: usize) -> Coding {
        let precision = self.below(1 + specs[word].finest_precision().unwrap() as usize) as u8;
        let counts: [u32; 256] =
            std::array::from_fn(|symbol| u32::from(symbol < 9) * (1 + self.below(50) as u32));
        let guess = if self.one_in(2) { Guess::Hinted } else { self.pick(&Guess::ALL) };
        let expected = self.one_in(2).then(|| self.predictor(specs));
        let guessed = if self.one_in(3) { expected } else { Some(self.predictor(specs)) };
        Coding::learnt(Some(&specs[word]), guess, precision, Lengths::fit(&counts, 1), MaskList::default())
            .with_prediction(Prediction { expected, guessed })
    }

    /// Makes random changes to a model. Those that it refuses are left out.
    fn improved(&mut self, codec_layouts: &[CodecLayout], model: &Model) -> Model {
        let mut model = model.clone();
        for (tables, codec_layout) in model.codec_layouts.iter_mut().zip(codec_layouts) {
            let specs = &codec_layout.specs;
            if specs.is_empty() {
                continue;
            }
            if self.one_in(3) {
                let word = self.below(specs.len());
                tables
                    .restart(codec_layout, matches!(specs[word].encoding, Encoding::Integer).then_some(word));
            }
            for _ in 0..40 {
                let kind = self.one_in(4).then(|| self.below(2) as u8);
                let key = ContextKey { origin: self.pick(&Origin::ALL), kind };
                let word = self.below(specs.len());
                if specs[word].has_symbols() {
                    let mut codings = tables.codings(key).to_vec();
                    codings[word] = self.coding(specs, word);
                    tables.set(codec_layout, key, codings);
                }
            }
        }
        model
    }
}

fn keep_if_valid(declared: &mut Type, changed: Type) {
    if Schema::new(std::slice::from_ref(&changed), None).is_ok() {
        *declared = changed;
    }
}

/// A schema's codec layouts, and a model for them.
struct Side {
    codec_layouts: Arc<[CodecLayout]>,
    model: Model,
}

impl Side {
    fn new(types: &[Type]) -> Self {
        let codec_layouts =
            codec_layouts_of(&Schema::new(types, None).unwrap(), Hint::clock(256, 50_000), true);
        let model = Model::builtin(&codec_layouts, std::array::from_fn(|_| Lengths::fit(&[], 1)));
        Self { codec_layouts: codec_layouts.into(), model }
    }

    fn with(&self, model: Model) -> Self {
        Self { codec_layouts: Arc::clone(&self.codec_layouts), model }
    }

    fn patched(&self, patch: &[u8]) -> Self {
        self.with(self.model.patched(&self.codec_layouts, patch).expect("the patch is refused"))
    }

    fn coder(&self, index: usize) -> Coder<'_> {
        let codec_layout = &self.codec_layouts[index];
        Coder { cpu: Cpu::detect(), codec_layout, tables: &self.model.codec_layouts[index] }
    }

    fn in_use(&self) -> Vec<usize> {
        (0..self.codec_layouts.len()).filter(|&index| !self.codec_layouts[index].specs.is_empty()).collect()
    }

    fn encode(&self, delta: &Delta) -> Body {
        let mut bytes = vec![0; 64 + 16 * delta.new.len()];
        let mut writer = BitWriter::new(&mut bytes);
        let form = self.coder(delta.index).encode_apart(&delta.basis(), &delta.new, &mut writer);
        let bits = writer.len();
        bytes.truncate(bits.div_ceil(8));
        Body { form, bytes, bits }
    }

    /// The state, and the bits that it took.
    fn decode(&self, delta: &Delta, body: &Body) -> Option<(Vec<u32>, usize)> {
        let mut new = vec![0; delta.new.len()];
        let mut reader = BitReader::new(&body.bytes);
        let coder = self.coder(delta.index);
        coder.decode_apart(body.form, &delta.basis(), &mut new, &mut reader, &mut |_, _| {}).ok()?;
        Some((new, reader.position()))
    }

    #[track_caller]
    fn assert_agrees_with(&self, server: &Self, delta: &Delta, seed: u64) {
        let body = server.encode(delta);
        assert!(self.encode(delta) == body, "seed {seed}: other bits");
        assert_eq!(self.decode(delta, &body), Some((delta.new.clone(), body.bits)), "seed {seed}");
    }
}

#[derive(PartialEq)]
struct Body {
    form: Form,
    bytes: Vec<u8>,
    bits: usize,
}

struct Delta {
    /// Of the codec layout.
    index: usize,
    origin: Origin,
    elapsed: Elapsed,
    older: Vec<u32>,
    old: Vec<u32>,
    new: Vec<u32>,
}

impl Delta {
    fn random(dice: &mut Dice, side: &Side, index: usize) -> Self {
        let codec_layout = &side.codec_layouts[index];
        let older = dice.changed(codec_layout, &codec_layout.defaults);
        let old = dice.changed(codec_layout, &older);
        let elapsed = Elapsed {
            micros: dice.time(),
            time: dice.time(),
            tick: dice.below(1 << 16) as u16,
            trend: dice.pick(&[0, 128, 256, u16::MAX]),
            source: dice.below(1 << 22) as u32,
        };
        Self {
            index,
            origin: dice.pick(&Origin::ALL),
            elapsed,
            new: dice.changed(codec_layout, &old),
            old,
            older,
        }
    }

    /// Most of its words follow a law, which depends on the word and on the kind in the first field.
    fn lawful(dice: &mut Dice, side: &Side, index: usize, laws: u64) -> Self {
        let mut delta = Self::random(dice, side, index);
        let specs = &side.codec_layouts[index].specs;
        let kind = dice.below(3) as u32;
        let kind_word = (3..specs.len()).find(|&word| specs[word].range.mask > 3 && is_integer(&specs[word]));
        let Self { older, old, new, elapsed, .. } = &mut delta;
        for (word, spec) in specs.iter().enumerate() {
            let mut law = Dice(Random::new(laws << 20 | (word as u64) << 2 | u64::from(kind)));
            let other = law.below(word + 1);
            let number = |word: usize, bits: u32| match is_integer(&specs[word]) {
                true => f64::from(bits as i32),
                false => f32::from_bits(bits).into(),
            };
            let bits =
                |value: f64| if is_integer(spec) { value as i32 as u32 } else { (value as f32).to_bits() };
            let before = number(word, old[word]);
            let micros = elapsed.micros as f64;
            new[word] = spec.range.wrap(match law.below(12) {
                0 => new[other],
                1 => bits(before + micros / 1000.0),
                2 => bits(before + number(other, new[other]) * micros / 4096.0),
                3 => bits(2.0 * before - number(word, older[word])),
                4 => bits(elapsed.time as f64 / 1000.0),
                5 => elapsed.source,
                6 => law.pick(&ODD_WORDS),
                7 => new[word],
                _ => old[word],
            });
            if Some(word) == kind_word {
                old[word] = kind;
                new[word] = kind;
            }
        }
        delta
    }

    fn basis(&self) -> Basis<'_> {
        match self.origin {
            Origin::Steady => Basis::steady(&self.old, &self.older, self.elapsed),
            origin => Basis::new(origin, &self.old, self.elapsed),
        }
    }
}

fn is_integer(spec: &WordSpec) -> bool {
    matches!(spec.encoding, Encoding::Integer)
}

/// Every fourth has several blocks.
fn random_types(dice: &mut Dice, seed: u64) -> [Type; 1] {
    let fields = 1 + dice.below(14);
    [dice.declared("random", fields, if seed.is_multiple_of(4) { 70 } else { 3 })]
}

#[test]
fn the_builtin_model_of_any_schema_round_trips() {
    for seed in 0..1000 {
        let dice = &mut Dice(Random::new(seed));
        let side = Side::new(&random_types(dice, seed));
        for index in side.in_use().repeat(10) {
            side.assert_agrees_with(&side, &Delta::random(dice, &side, index), seed);
        }
    }
}

#[test]
fn a_rate_by_the_entitys_clock_round_trips_at_every_width() {
    for bits in 1..=32 {
        let field =
            |name, index: usize| Field::new(name, 4 * index, Scalar::I32, 1).with(|it| it.bits = bits);
        let fields = vec![
            field("place", 0).with(|it| it.rate = Some("speed".into())),
            field("speed", 1),
            field("clock", 2).with(|it| it.time_unit = 1_000_000).with(|it| it.clock = true),
        ];
        let side = Side::new(&[Type::new("mover", 12, fields)]);
        let dice = &mut Dice(Random::new(bits.into()));
        for _ in 0..100 {
            side.assert_agrees_with(&side, &Delta::random(dice, &side, 0), bits.into());
        }
    }
}

#[test]
fn any_model_that_is_accepted_round_trips_through_whole_and_incremental_patches() {
    for seed in 0..120 {
        let dice = &mut Dice(Random::new(seed));
        let types = random_types(dice, seed);
        let [builtin, fresh] = [(); 2].map(|()| Side::new(&types));
        let codec_layouts = &builtin.codec_layouts;
        let mut server = builtin.with(builtin.model.clone());
        let mut follower = fresh.with(fresh.model.clone());
        for _ in 0..4 {
            let model = match dice.one_in(6) {
                true => server.model.restarted(codec_layouts),
                false => dice.improved(codec_layouts, &server.model),
            };
            follower = follower.patched(&model.to_patch(codec_layouts, &server.model));
            server.model = model;
            let joiner = fresh.patched(&server.model.to_patch(codec_layouts, &builtin.model));
            // A client's recording holds its own models as whole patches.
            let viewer = fresh.patched(&follower.model.to_patch(codec_layouts, &fresh.model));
            for index in server.in_use().repeat(20) {
                let delta = Delta::random(dice, &server, index);
                for client in [&follower, &joiner, &viewer] {
                    client.assert_agrees_with(&server, &delta, seed);
                }
            }
        }
    }
}

#[test]
fn a_damaged_patch_is_refused_or_gives_a_model_that_keeps_words_in_range() {
    let mut accepted = 0;
    for seed in 0..40 {
        let dice = &mut Dice(Random::new(seed));
        let builtin = Side::new(&random_types(dice, seed));
        let codec_layouts = &builtin.codec_layouts;
        let patch = dice.improved(codec_layouts, &builtin.model).to_patch(codec_layouts, &builtin.model);
        for _ in 0..40 {
            let mut damaged = patch.clone();
            damaged[dice.below(patch.len())] ^= 1 << dice.below(8);
            let Ok(model) = builtin.model.patched(codec_layouts, &damaged) else { continue };
            accepted += 1;
            let side = builtin.with(model);
            for index in side.in_use().repeat(10) {
                let delta = Delta::random(dice, &side, index);
                let bytes = (0..64).map(|_| dice.below(256) as u8).collect();
                let decoded = side.decode(&delta, &Body { form: Form::Changed, bytes, bits: 0 });
                let words = decoded.iter().flat_map(|(state, _)| state);
                for (&word, spec) in words.zip(&codec_layouts[index].specs) {
                    assert_eq!(spec.range.wrap(word), word, "seed {seed}");
                }
            }
        }
    }
    assert!(accepted > 100, "{accepted}");
}

/// Runs `work` with these bits of the SSE control register set.
#[cfg(target_arch = "x86_64")]
#[allow(unsafe_code)]
fn in_fpu_mode<T>(mode: u32, work: &mut dyn FnMut() -> T) -> T {
    const DEFAULT: u32 = 0x1f80;
    // SAFETY: it reads one valid word, which sets no reserved bit and leaves every exception masked.
    let set = |control: u32| unsafe { std::arch::asm!("ldmxcsr [{}]", in(reg) &raw const control) };
    set(DEFAULT | mode);
    let result = std::hint::black_box(work)();
    set(DEFAULT);
    result
}

#[test]
#[cfg(target_arch = "x86_64")]
fn learnt_predictors_ignore_the_fpu_mode() {
    const ROUNDING_SHIFT: u32 = 13;
    const FLUSH_SUBNORMALS: u32 = 0x8040;
    let third = |mode| in_fpu_mode(mode, &mut || 1.0 / std::hint::black_box(3f32));
    assert_ne!(third(1 << ROUNDING_SHIFT), third(2 << ROUNDING_SHIFT));
    for seed in 0..160 {
        let dice = &mut Dice(Random::new(seed));
        let types = random_types(dice, seed);
        let builtin = Side::new(&types);
        let server = builtin.with(dice.improved(&builtin.codec_layouts, &builtin.model));
        let patch = server.model.to_patch(&builtin.codec_layouts, &builtin.model);
        let mode = (dice.below(4) as u32) << ROUNDING_SHIFT | dice.pick(&[0, FLUSH_SUBNORMALS]);
        let client = in_fpu_mode(mode, &mut || Side::new(&types).patched(&patch));
        for index in server.in_use().repeat(40) {
            let delta = Delta::random(dice, &server, index);
            let body = server.encode(&delta);
            let decoded = in_fpu_mode(mode, &mut || client.decode(&delta, &body));
            assert_eq!(decoded, Some((delta.new, body.bits)), "seed {seed}");
        }
    }
}

/// Trains for a round for each count of states a codec layout, under new laws in the third. Returns the last model.
fn train_and_check(types: &[Type], rounds: &[usize], seed: u64) -> Model {
    let dice = &mut Dice(Random::new(seed));
    let fresh = Side::new(types);
    let mut follower = fresh.with(fresh.model.clone());
    let mut server = Side::new(types);
    let builtin = Arc::new(server.model.clone());
    let mut trainer = Trainer::new(Cpu::detect(), Arc::clone(&server.codec_layouts), builtin);
    for (round, &states) in (0..).zip(rounds) {
        let laws = 2 * seed + round / 2;
        if round == 2 {
            trainer.clear();
        }
        for index in server.in_use().repeat(states) {
            let delta = Delta::lawful(dice, &server, index, laws);
            trainer.add(CodecLayoutId(index as u16), server.coder(index), &delta.basis(), &delta.new);
        }
        trainer.begin(Arc::new(server.model.clone()), 1000.0);
        let trained = loop {
            if let Poll::Ready(trained) = trainer.advance(dice.pick(&[5000, 1 << 20])) {
                break trained;
            }
        };
        let Some(Trained { model, whole, patch }) = trained else { continue };
        server.model = model;
        follower = follower.patched(&patch);
        let joiner = fresh.patched(&whole);
        for index in server.in_use().repeat(states / 20) {
            follower.assert_agrees_with(&server, &Delta::lawful(dice, &server, index, laws), seed);
            joiner.assert_agrees_with(&server, &Delta::random(dice, &server, index), seed);
        }
    }
    server.model
}

#[test]
fn a_model_trained_on_odd_values_and_times_round_trips() {
    let mut learnt_kinds = 0;
    let mut methods = std::collections::HashSet::new();
    for seed in 0..32 {
        let types = random_types(&mut Dice(Random::new(seed)), seed);
        let model = train_and_check(&types, &[200, 1200, 600], seed);
        let tables = &model.codec_layouts[0];
        learnt_kinds += usize::from(tables.kind_word.is_some() && types[0].fields.iter().all(|it| !it.kind));
        let codings = tables.contexts.iter().flat_map(|context| &context.codings);
        let learnt = codings.filter(|coding| coding.table.is_learnt).filter_map(Coding::guessed);
        methods.extend(learnt.map(|predictor| std::mem::discriminant(&predictor.method)));
    }
    assert!(learnt_kinds > 0 && methods.len() >= 7, "{learnt_kinds} kinds, {} methods", methods.len());
}

#[test]
fn the_widest_type_and_the_most_types_train_within_what_a_client_accepts() {
    let wide = |name: usize, count: usize| {
        let fields =
            vec![Field::new("a", 0, Scalar::I32, count), Field::new("b", 4 * count, Scalar::F32, count)];
        Type::new(&name.to_string(), 8 * count, fields)
    };
    assert!(train_and_check(&[wide(0, 510)], &[400], 1).learnt_tables() > 1000);
    let types: Vec<_> = (0..256).map(|name| wide(name, 10)).collect();
    assert!(train_and_check(&types, &[60, 40], 2).learnt_tables() > super::model::MAX_TABLES - 100);
}
