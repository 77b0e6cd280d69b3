import"./chunk-3MBU63XQ.js";
