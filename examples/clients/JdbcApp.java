import java.sql.Array;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.Arrays;
import java.util.stream.LongStream;

/** Sets with JDBC. Its argument is the database's URL, and it commits nothing. */
public final class JdbcApp {
    private JdbcApp() {}

    /** Reads a column that the query has cast to bigint[]. */
    static long[] getIds(ResultSet row, int column) throws SQLException {
        Array ids = row.getArray(column);
        if (ids == null) {
            return null;
        }
        return Arrays.stream((Long[]) ids.getArray()).mapToLong(Long::longValue).toArray();
    }

    static void migrate(Connection db) throws SQLException {
        try (Statement sql = db.createStatement()) {
            sql.execute("""
                CREATE EXTENSION IF NOT EXISTS pgbloom;
                CREATE TABLE audience (tag text PRIMARY KEY, users bitmap NOT NULL);
                CREATE TABLE customer (id bigint PRIMARY KEY, country text, plan text);
                CREATE INDEX ON audience USING gin (users);
                CREATE INDEX ON customer USING bitmap (country, plan);
                """);
        }
    }

    static void addUsers(Connection db, String tag, long[] ids) throws SQLException {
        try (PreparedStatement sql = db.prepareStatement("""
                INSERT INTO audience VALUES (?, ?::bitmap)
                ON CONFLICT (tag) DO UPDATE SET users = audience.users | excluded.users""")) {
            sql.setString(1, tag);
            sql.setObject(2, ids);
            sql.executeUpdate();
        }
    }

    static long[] usersExcept(Connection db, String tag, long[] ids) throws SQLException {
        try (PreparedStatement sql = db.prepareStatement(
                "SELECT (users - ?::bitmap)::bigint[] FROM audience WHERE tag = ?")) {
            sql.setObject(1, ids);
            sql.setString(2, tag);
            try (ResultSet row = sql.executeQuery()) {
                return row.next() ? getIds(row, 1) : null;
            }
        }
    }

    static long countTagsOf(Connection db, long id) throws SQLException {
        try (PreparedStatement sql = db.prepareStatement(
                "SELECT count(*) FROM audience WHERE users @> ?")) {
            sql.setLong(1, id);
            try (ResultSet row = sql.executeQuery()) {
                row.next();
                return row.getLong(1);
            }
        }
    }

    public static void main(String[] arguments) throws SQLException {
        try (Connection db = DriverManager.getConnection(arguments[0])) {
            db.setAutoCommit(false);
            migrate(db);
            addUsers(db, "buyer", LongStream.range(0, 5000).toArray());
            addUsers(db, "buyer", new long[] {7000, 7001});

            long[] users = usersExcept(db, "buyer", new long[] {3});
            System.out.println(users.length + " buyers, up to " + users[users.length - 1]);
            System.out.println("User 7000 has " + countTagsOf(db, 7000) + " tag");
            db.rollback();
        }
    }
}
