import{m as a,n as b,o as c}from"./chunk-OTHHYW45.js";import"./chunk-VHQACWU6.js";import"./chunk-OBQZLP6E.js";export{a as ARMING_MS,c as Approvals,b as approvalText};
