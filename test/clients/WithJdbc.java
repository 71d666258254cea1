import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.SQLException;
import java.util.Arrays;
import java.util.stream.LongStream;

/** Sets of every size, before and after the driver turns to prepared statements and binary. */
public final class WithJdbc {
    private WithJdbc() {}

    public static void main(String[] arguments) throws SQLException {
        long[][] sets = {
            {}, {7}, {1, 10}, {Long.MIN_VALUE, -1, 0, Long.MAX_VALUE},
            LongStream.range(0, 1000).toArray(), LongStream.range(0, 1001).toArray(),
            LongStream.range(-10000, 20000).map(i -> 3 * i).toArray(),
        };
        try (Connection db = DriverManager.getConnection(arguments[0])) {
            db.setAutoCommit(false);
            JdbcApp.migrate(db);
            for (int i = 0; i < 2 * sets.length; i++) {
                long[] ids = sets[i % sets.length];
                JdbcApp.addUsers(db, "tag" + i, ids);
                if (!Arrays.equals(JdbcApp.usersExcept(db, "tag" + i, new long[0]), ids)) {
                    throw new AssertionError("a set of " + ids.length + " ids changed");
                }
            }
        }
    }
}
