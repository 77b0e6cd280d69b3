//! Prints the URL of an empty database, in a PostgreSQL that lasts as long as this process.

fn main() {
    println!("{}", casement_testkit::postgres::new_database());
    let _ = std::io::copy(&mut std::io::stdin(), &mut std::io::sink());
}
