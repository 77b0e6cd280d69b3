import{m as a,n as b,o as c}from"./chunk-FE662BIV.js";import"./chunk-VHQACWU6.js";import"./chunk-NFONSFQP.js";export{a as ARMING_MS,c as Approvals,b as approvalText};
