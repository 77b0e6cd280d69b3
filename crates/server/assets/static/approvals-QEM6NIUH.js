import{q as a,r as b,s as c}from"./chunk-ALZ7OBRM.js";export{a as ARMING_MS,c as Approvals,b as approvalText};
