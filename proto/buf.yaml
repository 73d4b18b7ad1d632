version: v2
lint:
  use: [STANDARD]
  # The API follows Google's design guide, where calls return resources, and it keeps names short:
  # APPLIED, not OUTCOME_APPLIED.
  except:
    - ENUM_VALUE_PREFIX
    - RPC_REQUEST_RESPONSE_UNIQUE
    - RPC_RESPONSE_STANDARD_NAME
    - SERVICE_SUFFIX
  # Its names are gRPC's.
  ignore: [grpc]
