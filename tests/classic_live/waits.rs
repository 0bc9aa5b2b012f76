//! Every wait ends, in progress or in a disconnect that names it.

use snapwire::classic::State;
use snapwire::{Conditions, Micros, Reason};

use crate::model::{Habits, Match, SECOND};

fn link(loss: f64, delay: Micros, seed: u64) -> Conditions {
    Conditions { loss, delay, seed, ..Conditions::default() }
}

fn start(habits: Habits) -> Match {
    Match::new(habits, Conditions::default())
}

fn playing() -> Match {
    let mut game = start(Habits::default());
    assert!(game.join());
    game
}

/// The session ends after `seconds`, give or take two.
#[track_caller]
fn assert_ends(mut game: Match, seconds: Micros, reason: Reason, phrase: &str) {
    game.run((seconds - 2) * SECOND);
    assert_eq!(game.end, None);
    game.run(4 * SECOND);
    assert!(
        matches!(&game.end, Some((got, text)) if *got == reason && text.contains(phrase)),
        "{:?}",
        game.end
    );
}

#[test]
fn it_joins_and_changes_map_through_a_fifth_lost() {
    let mut too_soon = 0;
    for seed in 1..=100 {
        let mut game = Match::new(Habits::default(), link(0.2, 40_000, seed));
        assert!(game.join(), "seed {seed}: {:?}", game.end);
        game.change_map();
        game.run(SECOND);
        assert!(game.join(), "seed {seed}: {:?}", game.end);
        too_soon += game.too_soon;
    }
    assert!(too_soon > 0);
}

#[test]
fn an_expired_challenge_is_renewed() {
    let mut game = start(Habits { ignores: Some("connect"), ..Habits::default() });
    game.run(5 * SECOND);
    game.expire_challenge();
    game.habits.ignores = None;
    assert!(game.join() && game.stale > 0, "{:?}", game.end);
}

#[test]
fn an_unanswered_request_is_named() {
    for request in ["getinfo", "getchallenge", "connect"] {
        assert_ends(
            start(Habits { ignores: Some(request), ..Habits::default() }),
            30,
            Reason::TimedOut,
            request,
        );
    }
}

#[test]
fn a_refusal_that_should_pass_and_does_not_is_reported() {
    for (text, seconds) in
        [("Reconnecting, please wait", 30), ("No or bad challenge", 30), ("Server is full", 2)]
    {
        assert_ends(
            start(Habits { refusal: Some(text), ..Habits::default() }),
            seconds,
            Reason::Refused,
            text,
        );
    }
}

#[test]
fn a_server_that_keeps_the_client_out_is_given_up() {
    for repeats_gamestate in [false, true] {
        let habits =
            |is_pure| Habits { is_pure, admits_nobody: true, repeats_gamestate, ..Habits::default() };
        assert_ends(start(habits(true)), 5, Reason::Refused, "sv_pure");
        assert_ends(start(habits(false)), 30, Reason::Stuck, "into the game");
    }
}

#[test]
fn a_pure_server_is_left_only_once_it_keeps_the_client_out() {
    let mut game = start(Habits { is_pure: true, ..Habits::default() });
    game.run(40 * SECOND);
    game.habits.admits_nobody = true;
    game.change_map();
    assert_ends(game, 5, Reason::Refused, "sv_pure");
}

#[test]
fn a_gamestate_that_never_arrives_whole_is_named() {
    let game = start(Habits { cuts_gamestate: true, ..Habits::default() });
    assert_ends(game, 30, Reason::TimedOut, "no gamestate");
    let mut game = playing();
    game.habits.cuts_gamestate = true;
    game.change_map();
    assert_ends(game, 30, Reason::Stuck, "no new gamestate");
}

#[test]
fn snapshots_that_stay_invalid_are_named() {
    let mut game = playing();
    game.habits.names_missing_bases = true;
    assert_ends(game, 30, Reason::Stuck, "no usable snapshot");
}

#[test]
fn a_command_that_is_never_acknowledged_is_named() {
    let mut game = playing();
    game.habits.ignores_commands = true;
    game.client.command(b"say").unwrap();
    assert_ends(game, 30, Reason::Stuck, "acknowledge");
}

#[test]
fn a_queue_of_commands_that_moves_is_not_stuck() {
    let mut game = Match::new(Habits::default(), link(0.0, 400_000, 1));
    assert!(game.join());
    for _ in 0..63 {
        game.client.command(b"say").unwrap();
    }
    game.run(40 * SECOND);
    assert!(game.end.is_none() && game.client.status().pending_commands > 0, "{:?}", game.end);
}

#[test]
fn silence_is_a_time_out() {
    let mut game = playing();
    game.client.simulate(link(1.0, 0, 1)).unwrap();
    assert_ends(game, 30, Reason::TimedOut, "silent");
}

#[test]
fn an_engine_that_pauses_over_a_map_change_plays_on() {
    let mut game = playing();
    game.change_map();
    // The clock jumps, and the next step has a snapshot waiting, as a socket would.
    game.now = 60 * SECOND - 10_000;
    game.run(2 * SECOND);
    assert_eq!((game.client.status().state, game.end), (State::Playing, None));
}
