package karez.flink;

import org.apache.flink.runtime.operators.coordination.CoordinationRequest;

/** The client's only request. The client writes its serialized form by hand, so no name here may change. */
final class Poll implements CoordinationRequest {
    private static final long serialVersionUID = 1;

    /** A number that the client picked at random, to be told apart from others. */
    long client;

    /** The first event that the client has not seen, or 0. */
    long cursor;

    boolean stop;
}
