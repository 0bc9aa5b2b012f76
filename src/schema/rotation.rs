//! Quaternions, with exactly rounded arithmetic only.
//!
//! An engine may order their four parts in any way. Products take the last as the real one. In another order they
//! still turn the one quaternion into the other, smoothly, which is all that is asked of them.

pub type Quaternion = [f64; 4];

pub const NONE: Quaternion = [0.0, 0.0, 0.0, 1.0];

fn dot(a: Quaternion, b: Quaternion) -> f64 {
    (0..4).map(|index| a[index] * b[index]).sum()
}

/// `second` and then `first`.
pub fn product(first: Quaternion, second: Quaternion) -> Quaternion {
    let [ax, ay, az, aw] = first;
    let [bx, by, bz, bw] = second;
    [
        aw * bx + ax * bw + ay * bz - az * by,
        aw * by - ax * bz + ay * bw + az * bx,
        aw * bz + ax * by - ay * bx + az * bw,
        aw * bw - ax * bx - ay * by - az * bz,
    ]
}

/// What turns `from` into `to`; nothing if either is no rotation.
pub fn between(from: Quaternion, to: Quaternion) -> Quaternion {
    let turn = product(to, [-from[0], -from[1], -from[2], from[3]]);
    let length = dot(turn, turn).sqrt();
    if from != to && length.is_normal() { turn.map(|part| part / length) } else { NONE }
}

/// A share of a turn.
pub fn part_of(turn: Quaternion, share: f64) -> Quaternion {
    if share == 0.0 { NONE } else { blend(NONE, turn, share) }
}

/// Spherical blending by the short way. Halving the arc, which needs only square roots, leaves a
/// piece short enough for a normalised straight blend.
pub fn blend(mut from: Quaternion, mut to: Quaternion, mut along: f64) -> Quaternion {
    let mix = |a: Quaternion, b: Quaternion, along: f64| {
        let mixed: Quaternion = std::array::from_fn(|index| a[index] + (b[index] - a[index]) * along);
        mixed.map(|component| component / dot(mixed, mixed).sqrt())
    };
    if dot(from, to) < 0.0 {
        to = to.map(|component| -component);
    }
    // The arc is at most 90 degrees, so three halvings leave 11. Under 8 (a cosine of 0.99) none is needed.
    for _ in 0..3 {
        if along > 1.0 || dot(from, to) > 0.99 {
            break;
        }
        let middle = mix(from, to, 0.5);
        if along < 0.5 {
            to = middle;
            along *= 2.0;
        } else {
            from = middle;
            along = 2.0 * along - 1.0;
        }
    }
    mix(from, to, along)
}
