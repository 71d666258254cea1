// Runs statements from the input in an embedded ClickHouse, and prints their rows as psql -At does.
// A statement ends with a semicolon at the end of a line. A line ".print TEXT" prints the text.
const { Session } = require('chdb');

const session = new Session('clickhouse');
let statement = '';

session.query(`SET max_threads = 1, use_query_condition_cache = 0,
               format_custom_field_delimiter = '|', output_format_decimal_trailing_zeros = 1`);
require('readline').createInterface({ input: process.stdin }).on('line', (line) => {
    if (line.startsWith('.print ')) {
        console.log(line.slice('.print '.length));
    } else if (/;\s*$/.test(statement += `${line}\n`)) {
        process.stdout.write(session.query(statement, 'CustomSeparated'));
        statement = '';
    }
}).on('close', () => session.close());
