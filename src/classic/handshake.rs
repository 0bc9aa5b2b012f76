//! Connectionless packets: queries, and the steps that lead to a channel.

use super::adaptive::compress;
use super::text::{info_pairs, info_value, words};
use crate::error::{Result, ensure, error};
use crate::link::Reason;

pub const CONNECTIONLESS: &[u8] = &[0xff; 4];
/// A server takes 950 characters, and the keys that the handshake adds need the rest.
const MAX_USERINFO: usize = 890;

/// A connectionless packet's text, as ASCII without zeros.
pub fn connectionless(datagram: &[u8]) -> Option<String> {
    let plain = |&byte: &u8| if (1..128).contains(&byte) { char::from(byte) } else { '.' };
    Some(datagram.strip_prefix(CONNECTIONLESS)?.iter().map(plain).collect())
}

/// What follows `heading`, if its first line is an info string that echoes `token`.
pub fn answer<'a>(text: &'a str, heading: &str, token: u32) -> Option<&'a str> {
    let body = text.strip_prefix(heading)?;
    (info_value(body.lines().next()?, "challenge")?.parse() == Ok(token)).then_some(body)
}

fn is_word(text: &str) -> bool {
    (1..=64).contains(&text.len()) && text.bytes().all(|byte| byte.is_ascii_graphic() && byte != b'"')
}

pub enum HandshakeStep {
    Next,
    /// The server has refused for now. The step goes on, and so does its time-out.
    Deferred,
    /// There is another challenge to try. The step's time-out goes on.
    Renewed,
    Accepted,
    Refused(String),
}

pub struct Handshake {
    userinfo: String,
    game: Option<String>,
    token: u32,
    pub qport: u16,
    /// 0 until the server has named one.
    pub protocol: u32,
    pub challenge: Option<i32>,
    /// `None` while the server's numbers leave it open.
    pub checksums: Option<bool>,
    asks_protocol: bool,
    /// The server no longer knows the challenge.
    is_challenge_stale: bool,
    /// The server's last refusal of a kind that passes.
    setback: Option<String>,
}

impl Handshake {
    pub fn new(given: &str, game: Option<&str>, protocol: u32, random: [u8; 32]) -> Result<Self> {
        let parts = given.strip_prefix('\\').unwrap_or(given).split('\\').count();
        ensure!(
            (given.is_empty() || parts.is_multiple_of(2))
                && !given.bytes().any(|byte| byte < b' ' || byte == b'"' || byte == b';'),
            Argument,
            "userinfo is \\key\\value pairs, without quotes, semicolons or control characters"
        );
        ensure!(game.is_none_or(is_word), Argument, "game is one word of up to 64 characters");
        let word = |index: usize| u32::from_le_bytes(random.as_chunks().0[index]);
        let guid = format!("{:08X}{:08X}{:08X}{:08X}", word(2), word(3), word(4), word(5));
        let defaults = [("name", "snapwire"), ("rate", "25000"), ("snaps", "20"), ("cl_guid", &guid)];
        let mut userinfo = String::new();
        for (key, value) in
            info_pairs(given).chain(defaults.into_iter().filter(|(key, _)| info_value(given, key).is_none()))
        {
            if !["protocol", "challenge", "qport"].iter().any(|own| own.eq_ignore_ascii_case(key)) {
                userinfo += &format!("\\{key}\\{value}");
            }
        }
        ensure!(
            userinfo.len() <= MAX_USERINFO,
            Limit,
            "userinfo has at most {MAX_USERINFO} bytes, its defaults included"
        );
        Ok(Self {
            userinfo,
            game: game.map(String::from),
            // Servers read it as a signed number.
            token: word(0) >> 1,
            qport: word(1) as u16,
            protocol,
            challenge: None,
            checksums: None,
            asks_protocol: protocol == 0,
            is_challenge_stale: false,
            setback: None,
        })
    }

    /// The request of this step, without its four leading bytes.
    pub fn request(&self) -> Vec<u8> {
        let Self { userinfo, token, qport, protocol, .. } = self;
        match self.challenge.filter(|_| !self.is_challenge_stale) {
            _ if *protocol == 0 => format!("getinfo {token}").into(),
            None => format!("getchallenge {token} {}", self.game.as_deref().unwrap_or("Quake3Arena")).into(),
            Some(challenge) => {
                let text =
                    format!("\"{userinfo}\\protocol\\{protocol}\\challenge\\{challenge}\\qport\\{qport}\"");
                [&b"connect "[..], &compress(text.as_bytes()).unwrap_or_default()].concat()
            }
        }
    }

    /// What a time-out of this step means.
    pub fn failure(&self) -> (Reason, &str) {
        match (&self.setback, self.challenge) {
            (Some(text), _) => (Reason::Refused, text),
            _ if self.protocol == 0 => (Reason::TimedOut, "the server does not answer getinfo"),
            (None, None) => (Reason::TimedOut, "the server does not answer getchallenge"),
            (None, Some(_)) => (Reason::TimedOut, "the server does not answer connect"),
        }
    }

    /// Takes a connectionless packet's text.
    pub fn take(&mut self, text: &str) -> Result<HandshakeStep> {
        self.step(text).ok_or_else(|| error!(Format, "it answers no request"))
    }

    /// Loss and delay alone can draw two refusals, which only their text tells from the final ones.
    fn take_refusal(&mut self, text: &str) -> HandshakeStep {
        // Quake3e's answer to a repeated `connect` for some seconds after it accepted one.
        let is_too_soon = text.starts_with("Reconnecting");
        // ioquake3's and Quake3e's answers to a challenge that they no longer know.
        let is_stale = ["bad challenge", "Incorrect challenge"].iter().any(|phrase| text.contains(phrase));
        if self.challenge.is_none() || !(is_too_soon || is_stale) {
            return HandshakeStep::Refused(text.into());
        }
        self.is_challenge_stale = is_stale;
        self.setback = Some(text.into());
        HandshakeStep::Deferred
    }

    fn step(&mut self, text: &str) -> Option<HandshakeStep> {
        if let Some(reason) = text.strip_prefix("print\n") {
            return Some(self.take_refusal(reason.trim_end()));
        }
        let number = |word: &str| word.parse::<u32>().ok().filter(|&number| number != 0);
        if self.protocol == 0 {
            let info = answer(text, "infoResponse\n", self.token)?.lines().next()?;
            self.protocol = number(info_value(info, "protocol")?)?;
            let named = info_value(info, "gamename").filter(|name| is_word(name));
            self.game = self.game.take().or(named.map(String::from));
            return Some(HandshakeStep::Next);
        }
        let mut words = words(text);
        let name = words.next()?;
        let challenge = words.next().map(str::parse::<i32>).transpose().ok()?;
        if self.challenge.is_some() && (name == "connectResponse" || !self.is_challenge_stale) {
            let ours = challenge.is_none() || challenge == self.challenge;
            return (name == "connectResponse" && ours).then_some(HandshakeStep::Accepted);
        }
        if name != "challengeResponse" || words.next().is_some_and(|echo| echo.parse() != Ok(self.token)) {
            return None;
        }
        let before = self.challenge.replace(challenge?);
        self.is_challenge_stale = false;
        if before.is_some() {
            return Some(HandshakeStep::Renewed);
        }
        self.checksums = match words.next().and_then(number) {
            // A server whose two numbers are equal speaks legacy mode, yet one without that mode looks the same.
            Some(modern) if modern == self.protocol => None,
            Some(modern) if self.asks_protocol => {
                self.protocol = modern;
                Some(true)
            }
            _ => Some(false),
        };
        Some(HandshakeStep::Next)
    }
}
