// Reads two members of each 256-byte struct, in a loop that the compiler unrolls.
#![allow(dead_code)]

#[derive(Clone)]
struct Account {
    history: [u64; 30],
    balance: f64,
    is_open: bool,
}

#[inline(never)]
fn total_balance(accounts: &[Account]) -> f64 {
    accounts.iter().filter(|account| account.is_open).map(|account| account.balance).sum()
}

fn main() {
    let count = 400_000 + std::env::args().count();
    let mut accounts = vec![Account { history: [0; 30], balance: 1.0, is_open: true }; count];
    for round in 0..150 {
        accounts[round].balance = total_balance(&accounts);
    }
    println!("{}", accounts[1].balance);
}
